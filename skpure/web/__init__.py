"""The page of ``skpure serve``: requests in, pages out."""

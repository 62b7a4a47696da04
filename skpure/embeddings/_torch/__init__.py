"""Everything that needs torch or skorch. It is imported on first use."""

try:
    import torch  # noqa: F401, I001
    import skorch  # noqa: F401
except ImportError as error:
    raise ImportError(
        f"NTKEmbedding and NeuralElimination need torch and skorch ({error}). "
        'Install them with `pip install torch skorch`, or as the extra "skpure[neural]"'
        '. MercerEmbedding(kernel="ntk") needs neither.'
    ) from error

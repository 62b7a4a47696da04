"""All that a certificate's validity rests on. It imports no model and no planner."""

"""The optimisation passes and the pipeline that runs them."""

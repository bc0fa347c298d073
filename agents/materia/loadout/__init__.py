"""The pipeline, its roles and its budget, as the user wrote them."""

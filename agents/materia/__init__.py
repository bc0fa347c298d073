"""Materia: pipelines of child Pis that plan, build, evaluate and checkpoint."""

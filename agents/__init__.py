"""Child Pis: file_talk and materia."""

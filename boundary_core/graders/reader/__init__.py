"""The small trained model that reads passages for the graders of sufficiency and conflict."""

"""Questions whose answers are labelled by line, and statements that agree or conflict."""

"""What a run stores in its output folder, and the checks that it passes before it resumes."""

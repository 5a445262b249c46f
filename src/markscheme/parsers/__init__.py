"""Reading what models and data sets write: answers, mathematics, transcripts and patches."""

"""The sites' pages: real ones that people saved, other languages, and redesigns."""

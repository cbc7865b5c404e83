"""What any part of docxfer may need: errors, files, languages and progress bars."""

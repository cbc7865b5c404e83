"""From unaligned text to a corpus: documents, then paragraphs, then sentences."""

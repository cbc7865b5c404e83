"""Reading files as text, lines, JSON, XML and sheets, within limits. It is not specific to MT."""

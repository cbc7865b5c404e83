"""Reading files into one corpus table. The public names are exported from `docxfer`."""

version: 1
folders: {}
corpora: {}

"""`genred demo`: a small synthesiser, its programme, and a daemon that plays it."""

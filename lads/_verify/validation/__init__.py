"""The API server's own rules, each tied to the API type that it is about. Only certain rejections belong here."""

"""The searches of Scardapane et al. 2014 and Vidnerova 2011."""

"""What hullcast can be asked. Each operation is declared once, for every way of asking."""

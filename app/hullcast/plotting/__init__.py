"""Phase diagrams, and plots of reactions and windows."""

// Recurrent cells.

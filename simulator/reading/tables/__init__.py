"""Files and frames as tables of named columns, before anything is known about clicks."""

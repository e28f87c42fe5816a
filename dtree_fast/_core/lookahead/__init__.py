"""Trial trees on binned columns, from which look-ahead takes its plan."""

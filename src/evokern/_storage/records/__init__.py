"""The schema of model files and checkpoints: every type that they may hold, apart from the estimators themselves.

The names of records and of their fields are the file format. Add a field with a default freely; to remove or
reinterpret one, append a migration in `archive`.
"""

from evokern._storage.records import arguments, networks, searches

RECORDS = (*arguments.RECORDS, *networks.RECORDS, *searches.RECORDS)

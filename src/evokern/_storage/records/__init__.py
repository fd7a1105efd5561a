"""The schema of model files and checkpoints: every type that they may hold.

The names of records and of their fields are the file format. Add a field with a default freely. To remove or
reinterpret one, raise `archive.VERSION`, and read the old records as `format_1` does.
"""

from evokern._storage.records import arguments, likelihoods, models, networks, searches

RECORDS = (*arguments.RECORDS, *likelihoods.RECORDS, *networks.RECORDS, *searches.RECORDS, *models.RECORDS)

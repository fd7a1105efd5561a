import sys

from evokern._storage import archive

sys.modules[__name__] = archive

has git-lfs || from_debian git-lfs
has ps || from_debian procps
from_conda git git "git>=2.48" # For reftable repositories.

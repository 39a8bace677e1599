has go || from_conda go go go-nocgo
from_conda python3.8 python3.8 python=3.8 pip # The oldest Python that the pytest probe supports.
if [ -x .tools/python3.8/bin/python3.8 ] && [ ! -x .tools/python3.8/bin/pytest ]; then
    .tools/python3.8/bin/python3.8 -m pip install -q pytest
fi
from_npm tests/fixtures/node

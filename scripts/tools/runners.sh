has go || from_conda go go go-nocgo
from_conda python3.8 python3.8 python=3.8 pip # The oldest Python that the pytest probe supports.
if [ -x .tools/python3.8/bin/python3.8 ] && [ ! -x .tools/python3.8/bin/pytest ]; then
    .tools/python3.8/bin/python3.8 -m pip install -q pytest
fi
from_conda python3.14 python3.14 python=3.14 pytest # It traces by other means than 3.11.
from_npm tests/fixtures/node
from_npm tests/fixtures/vitest1
from_npm tests/fixtures/vitest2
from_conda oldest/go go go-nocgo=1.22 # Out of the way of the current one.
has bun || from_conda bun bun bun
has cargo || from_conda rust cargo rust
has cargo-nextest || from_conda nextest cargo-nextest cargo-nextest

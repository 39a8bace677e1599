"""What the engines for MySQL, Redis, S3 and SQS tell the user."""

from heal_check import text

JOURNAL_IS_DAMAGED = (
    "a message could not be read back from heal's own file, so it stays in its queue. "
    "Check the disk that holds .heal, then try again."
)


def transaction_is_open(database: str) -> str:
    return (
        f"{database} was left as it is, since another connection has a transaction open on it. "
        "End that, then reset again."
    )


def no_index(store: str) -> str:
    return (
        f"databases.{store}.url names no index. Add one, as in redis://localhost/1: "
        "heal never guesses."
    )


def too_few_indexes(store: str, least: int) -> str:
    return (
        f"databases.{store}.indexes must set aside at least {least} other indexes for heal, "
        "as in indexes = [8, 9, 10, 11, 12, 13, 14, 15]."
    )


def no_free_index(store: str) -> str:
    return (
        f"every index that databases.{store}.indexes sets aside is in use. "
        "Add more, or run fewer workers."
    )


def no_room(store: str) -> str:
    return (
        f"heal did not copy {store}, since that would take the server past its maxmemory, and it "
        "might then evict keys. Raise maxmemory, and try again."
    )


def bad_aws_url(store: str, service: str) -> str:
    return (
        f"databases.{store}.url must be {service}://NAME, "
        f"with a name that {service.upper()} accepts."
    )


def no_endpoint(store: str) -> str:
    return (
        f'databases.{store}.endpoint is needed, as in "http://localhost:9000". '
        "heal never falls back to an account's own."
    )


def queue_holds_back(queue: str, count: int) -> str:
    return (
        f"queue {queue} does not hand out its last {text.count(count, 'message')}. "
        "Stop whatever else reads from it, then try again."
    )


def cannot_look(store: str) -> str:
    return (
        f"{store} has as many messages as its seed, but heal cannot read them without receiving "
        f"them. `heal db reset {store}` makes sure that they are the seed's, and can be undone."
    )


def copied_without_messages(store: str, total: int) -> str:
    return (
        f"the copy of {store} lacks its {text.count(total, 'message')}, since heal cannot read a "
        "message without receiving it."
    )

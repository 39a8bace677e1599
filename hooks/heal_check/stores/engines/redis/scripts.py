"""The Lua scripts that read and copy keys on the server, where each script is one atomic step.

The keys of a seed or an undo must not expire. Sealing one therefore moves the time that each key
and each field of a hash has left to two hashes in the registry, the index that holds the markers.
"""

KEY_LIVES = "heal-check:ttls:"
FIELD_LIVES = "heal-check:field-ttls:"
"""An index's number follows each of these."""

_PRELUDE = f"""
local registry = ARGV[1]
local KEY_LIVES, FIELD_LIVES = '{KEY_LIVES}', '{FIELD_LIVES}'
-- Fields can expire since Redis 7.4 and Valkey 9.
local fields_can_expire = redis.call('COMMAND', 'INFO', 'HPTTL')[1]

-- Each field that expires, followed by the milliseconds that it has left.
local function field_lives(key)
  local found = {{}}
  if not fields_can_expire then return found end
  local fields = redis.call('HKEYS', key)
  for first = 1, #fields, 1000 do
    local last = math.min(first + 999, #fields)
    local lives = redis.call('HPTTL', key, 'FIELDS', last - first + 1, unpack(fields, first, last))
    for offset, life in ipairs(lives) do
      if life >= 0 then
        table.insert(found, fields[first + offset - 1])
        table.insert(found, life)
      end
    end
  end
  return found
end

local function each_key(index, visit)
  redis.call('SELECT', index)
  local cursor = '0'
  repeat
    local page = redis.call('SCAN', cursor, 'COUNT', 1000)
    cursor = page[1]
    for _, key in ipairs(page[2]) do visit(key) end
  until cursor == '0'
end
"""

# Values are compared by meaning, since equal hashes and sets may have different DUMP bytes.
_DESCRIBE = """
local function as_table(flat)
  local found = {}
  for i = 1, #flat, 2 do found[flat[i]] = flat[i + 1] end
  return found
end

-- All but the times at which consumers were last seen and entries were delivered.
local function stream_parts(key)
  local info = as_table(redis.call('XINFO', 'STREAM', key))
  local parts = {
    redis.call('XRANGE', key, '-', '+'),
    info['last-generated-id'], info['max-deleted-entry-id'] or '', info['entries-added'] or '',
  }
  for _, flat in ipairs(redis.call('XINFO', 'GROUPS', key)) do
    local group = as_table(flat)
    table.insert(parts, {group.name, group['last-delivered-id'], group['entries-read'] or ''})
    for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', key, group.name)) do
      table.insert(parts, as_table(consumer).name)
    end
    for _, entry in ipairs(redis.call('XPENDING', key, group.name, '-', '+', group.pending)) do
      table.insert(parts, {entry[1], entry[2], entry[4]})
    end
  end
  return parts
end

-- Digests are sorted in place of members, since Lua orders text by the server's locale.
local function unordered(members)
  for i, member in ipairs(members) do members[i] = redis.sha1hex(member) end
  table.sort(members)
  return members
end

local function hash_parts(key, kept_lives)
  local expiring = as_table(kept_lives and cmsgpack.unpack(kept_lives) or field_lives(key))
  local flat, parts = redis.call('HGETALL', key), {}
  for i = 1, #flat, 2 do
    table.insert(parts, cmsgpack.pack(flat[i], flat[i + 1], expiring[flat[i]] ~= nil))
  end
  return unordered(parts)
end

local function parts_of(key, kind, kept_lives)
  if kind == 'string' then return redis.call('GET', key) end
  if kind == 'list' then return redis.call('LRANGE', key, 0, -1) end
  if kind == 'zset' then return redis.call('ZRANGE', key, 0, -1, 'WITHSCORES') end
  if kind == 'set' then return unordered(redis.call('SMEMBERS', key)) end
  if kind == 'hash' then return hash_parts(key, kept_lives) end
  if kind == 'stream' then return stream_parts(key) end
  return redis.call('DUMP', key)
end

local function kept(prefix, index, keys)
  local found = {}
  redis.call('SELECT', registry)
  if redis.call('EXISTS', prefix .. index) == 1 then
    for i, key in ipairs(keys) do found[i] = redis.call('HGET', prefix .. index, key) end
  end
  return found
end

-- Each key that exists, with its type, a digest of its value, and 1 if it expires.
local function describe(index, keys)
  local lives, kept_field_lives = kept(KEY_LIVES, index, keys), kept(FIELD_LIVES, index, keys)
  local found = {}
  redis.call('SELECT', index)
  for i, key in ipairs(keys) do
    local kind = redis.call('TYPE', key).ok
    if kind ~= 'none' then
      local digest = redis.sha1hex(cmsgpack.pack(parts_of(key, kind, kept_field_lives[i])))
      local expires = lives[i] or redis.call('PTTL', key) >= 0
      table.insert(found, {key, kind, digest:sub(1, 16), expires and 1 or 0})
    end
  end
  return found
end

local function scan(index, cursor)
  redis.call('SELECT', index)
  local page = redis.call('SCAN', cursor, 'COUNT', 1000)
  return page[1], page[2]
end
"""

# Each of these takes the registry, an index and a cursor. It returns the next cursor, and its
# findings for one page of keys.
_PAGE = _PRELUDE + _DESCRIBE + "local cursor, keys = scan(ARGV[2], ARGV[3])\n"

LIST = _PAGE + "return {cursor, describe(ARGV[2], keys)}"

SUM = (
    _PAGE
    + """
-- In two halves, since Lua's numbers are exact only up to 53 bits.
local count, high, low = 0, 0, 0
for _, facts in ipairs(describe(ARGV[2], keys)) do
  local digest = redis.sha1hex(cmsgpack.pack(facts))
  count = count + 1
  high = high + tonumber(digest:sub(1, 8), 16)
  low = low + tonumber(digest:sub(9, 16), 16)
end
return {cursor, {count, high, low}}"""
)

SIZE = (
    _PAGE
    + """
local bytes = 0
for _, key in ipairs(keys) do bytes = bytes + (redis.call('MEMORY', 'USAGE', key) or 0) end
return {cursor, bytes}"""
)

OVERWRITE = (
    _PRELUDE
    + """
local source, target = ARGV[2], ARGV[3]
redis.call('SELECT', target)
redis.call('FLUSHDB')
each_key(source, function(key) redis.call('COPY', key, key, 'DB', target, 'REPLACE') end)

redis.call('SELECT', registry)
local keys = redis.call('HGETALL', KEY_LIVES .. source)
local hashes = redis.call('HGETALL', FIELD_LIVES .. source)
redis.call('SELECT', target)
for i = 1, #keys, 2 do redis.call('PEXPIRE', keys[i], keys[i + 1]) end
for i = 1, #hashes, 2 do
  local fields = cmsgpack.unpack(hashes[i + 1])
  for j = 1, #fields, 2 do
    redis.call('HPEXPIRE', hashes[i], fields[j + 1], 'FIELDS', 1, fields[j])
  end
end"""
)

_SEALING = """
local index = ARGV[2]
local function keep(prefix, key, value)
  redis.call('SELECT', registry)
  redis.call('HSET', prefix .. index, key, value)
  redis.call('SELECT', index)
end

each_key(index, function(key)
  local life = redis.call('PTTL', key)
  if life >= 0 then
    keep(KEY_LIVES, key, life)
    redis.call('PERSIST', key)
  end
  if fields_can_expire and redis.call('TYPE', key).ok == 'hash' then
    local fields = field_lives(key)
    if #fields > 0 then keep(FIELD_LIVES, key, cmsgpack.pack(fields)) end
    for i = 1, #fields, 2 do redis.call('HPERSIST', key, 'FIELDS', 1, fields[i]) end
  end
end)
"""

SEAL = _PRELUDE + _SEALING

# Takes the registry, two indexes, the markers' key, and the marker that each index is to have.
SWAP = (
    _PRELUDE
    + """
redis.call('SWAPDB', ARGV[2], ARGV[3])
redis.call('SELECT', registry)
redis.call('HSET', ARGV[4], ARGV[2], ARGV[5], ARGV[3], ARGV[6])
"""
    + _SEALING
)

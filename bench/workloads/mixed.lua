-- SPDX-License-Identifier: MIT
-- Keeps many parts of Lua busy. Its arguments are a seed and a number of rounds.
-- No table is keyed by a table or a function, because those hash by address.
local seed, rounds = ...
math.randomseed(seed)
local random = math.random

local checksum = 0
local function mix(value)
    checksum = (checksum * 31 + math.floor(value)) & 0xffffffff
end

local function word()
    local letters = {}
    for i = 1, random(2, 8) do letters[i] = string.char(96 + random(random(26))) end
    return table.concat(letters)
end

local function text()
    local parts, counts, words = {}, {}, {}
    for i = 1, 150 do
        parts[i] = random(5) > 1 and word() or ("%s=%.2f;"):format(word(), random() * 1000)
    end
    local line = table.concat(parts, " ")
    for found in line:gmatch("%a+") do counts[found] = (counts[found] or 0) + 1 end
    for key, value in line:gmatch("(%w+)=([%d.]+);") do mix(#key + tonumber(value)) end
    for found in pairs(counts) do words[#words + 1] = found end
    table.sort(words, function(a, b)
        if counts[a] ~= counts[b] then return counts[a] > counts[b] end
        return a < b
    end)
    mix(line:gsub("%f[%a]%l", string.upper):reverse():find("[A-C]%s") or 0)
    mix(string.unpack("<i4", string.pack("<s2d", words[1] .. #words, 0.5)))
end

local Tree = {}
Tree.__index = Tree

function Tree.insert(node, key)
    if not node then return setmetatable({ key = key }, Tree) end
    local side = key < node.key and "left" or "right"
    node[side] = Tree.insert(node[side], key)
    return node
end

function Tree:walk()
    if self.left then self.left:walk() end
    coroutine.yield(self.key)
    if self.right then self.right:walk() end
end

local survivors = {} -- Gives the collector something to mark.
local function trees()
    local root
    for _ = 1, 120 do root = Tree.insert(root, random(10000)) end
    for key in coroutine.wrap(function() root:walk() end) do mix(key) end
    survivors[random(100)] = root
end

local function numbers()
    local list, sieve = {}, {}
    for i = 1, 200 do table.insert(list, random(math.max(1, i - 5), i), random(1 << 20)) end
    table.sort(list)
    while #list > 100 do mix(table.remove(list) % 97 ~ select("#", table.unpack(list, 1, 4))) end
    for i = 2, random(500, 1500) do
        if not sieve[i] then
            mix(i)
            for j = i * i, 1500, i do sieve[j] = true end
        end
    end
end

local Vector = {}
local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
function Vector.__mul(a, k) return vector(a.x * k, a.y * k) end
function Vector.__len(a) return math.sqrt(a.x ^ 2 + a.y ^ 2) end

local function floats()
    local angle = random() * math.pi
    local place, speed = vector(1, 0), vector(math.cos(angle) / 4, math.sin(angle))
    for _ = 1, 60 do
        speed = speed + place * (-0.05 / (#place + 0.1) ^ 3)
        place = place + speed * 0.05
    end
    mix(#place * 1000)
    for _ = 1, 100 do
        local a, b, x, y, steps = random() * 3 - 2, random() * 2 - 1, 0.0, 0.0, 0
        while steps < 50 and x * x + y * y <= 4.0 do
            x, y, steps = x * x - y * y + a, 2 * x * y + b, steps + 1
        end
        mix(steps)
    end
end

local function expression(depth)
    if depth == 0 then return random(2) == 1 and "x" or tostring(random(9)) end
    local operator = ({ "+", "-", "*", "//", "%", "&", "|" })[random(7)]
    return "(" .. expression(depth - 1) .. operator .. expression(random(depth) - 1) .. ")"
end

local function closures()
    local chain = function(x) return x end
    for _ = 1, 8 do
        local inner, step = chain, load("local x = ... return " .. expression(4))
        chain = function(x)
            local fine, value = pcall(step, inner(x)) -- Some divide by zero.
            return fine and value % 1009 or #value
        end
    end
    for x = 1, 20 do mix(chain(x)) end
end

for _ = 1, rounds do
    text()
    trees()
    numbers()
    floats()
    closures()
end
print(("%08x"):format(checksum))

-- SPDX-License-Identifier: MIT
-- Takes, prices, routes and reports orders, in Lua 5.1. The host defines `seed` and `rounds`.
local state, checksum = seed, 0

local function random(limit)
    state = state * 48271 % 2147483647
    return state % limit + 1
end

local function mix(value) checksum = (checksum * 31 + math.floor(value)) % 2147483647 end

local names = {}
for i = 1, 200 do
    local letters = {}
    for j = 1, 2 + random(6) do letters[j] = string.char(96 + random(random(26))) end
    names[i] = table.concat(letters)
end

local Order = {}
Order.__index = Order
Order.__lt = function(a, b) return a.total < b.total or a.total == b.total and a.id < b.id end

function Order.parse(line)
    local id, customer, rest = line:match("^(%d+) (%a+): (.*)$")
    local order = setmetatable({ id = tonumber(id), customer = customer, total = 0 }, Order)
    for count, item in rest:gmatch("(%d+)x(%a+)") do order:add(item, tonumber(count)) end
    return order
end

function Order:add(item, count)
    self[#self + 1] = item
    self.total = self.total + count * (item:byte(1) - 90 + #item / 4)
end

local function take_orders()
    local orders = {}
    for id = 1, 20 do
        local line = string.format("%d %s:", id, names[random(random(#names))])
        for _ = 1, random(4) do line = line .. " " .. random(9) .. "x" .. names[random(#names)] end
        table.insert(orders, Order.parse(line))
    end
    return orders
end

local function discount(orders)
    local rule = loadstring(("local order = ... if #order > %d then return order.total * 0.%d end "
        .. "return order.total"):format(random(3), 70 + random(29)))
    for _, order in ipairs(orders) do
        local fine, total = pcall(rule, order)
        order.total = fine and total or 0
    end
end

-- The cheapest path across a grid of tolls.
local function route(width)
    local cost, queue, head = { 0 }, { 1 }, 1
    local tolls = {}
    for cell = 1, width * width do tolls[cell] = random(9) end
    local function relax(from, to)
        if tolls[to] and cost[from] + tolls[to] < (cost[to] or math.huge) then
            cost[to] = cost[from] + tolls[to]
            queue[#queue + 1] = to
        end
    end
    while queue[head] do
        local cell = queue[head]
        head = head + 1
        if cell % width ~= 0 then relax(cell, cell + 1) end
        if cell % width ~= 1 then relax(cell, cell - 1) end
        relax(cell, cell + width)
        relax(cell, cell - width)
    end
    mix(cost[width * width])
end

local function report(orders)
    table.sort(orders)
    local spent, lines, sum = {}, {}, 0
    for rank, order in ipairs(orders) do
        spent[order.customer] = (spent[order.customer] or 0) + math.floor(order.total)
        lines[rank] = order.customer:upper():sub(1, 5) .. "\t" .. table.concat(order, ",")
    end
    for customer, total in pairs(spent) do sum = sum + #customer * total end
    local text, commas = table.concat(lines, "\n"):gsub(",", ", ")
    mix(sum + #text + commas)
end

for _ = 1, rounds do
    local orders = take_orders()
    discount(orders)
    route(8 + random(6))
    report(orders)
end
print(checksum)

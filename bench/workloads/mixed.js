// SPDX-License-Identifier: MIT
// Keeps many parts of an ES5 engine busy. An earlier script defines `seed` and `rounds`.
var state = seed, checksum = 0;

function below(limit) {
    state = state * 48271 % 2147483647;
    return state % limit;
}

function mix(value) {
    checksum = (checksum << 5) - checksum + value | 0;
}

function times(count, make) {
    var made = [];
    while (made.length < count) made.push(make(made.length));
    return made;
}

var vocabulary = times(300, function () {
    return times(2 + below(7), function () {
        return "etaoinshrdlcumwfgypbvkjxqz".charAt(below(1 + below(26)));
    }).join("");
});

function word() {
    return vocabulary[below(1 + below(vocabulary.length))];
}

function text() {
    var prose = times(120, function () { return word() + (below(7) ? " " : ". "); }).join("");
    var counts = Object.create(null);
    prose.split(/[ .]+/).forEach(function (each) { counts[each] = (counts[each] || 0) + 1; });
    var ranked = Object.keys(counts).sort(function (a, b) {
        return counts[b] - counts[a] || (a < b ? -1 : a > b ? 1 : 0);
    });
    var titled = prose.replace(/\. (\w)/g, function (all, first) {
        return ".\n" + first.toUpperCase();
    });
    mix(titled.lastIndexOf(ranked[3]) + encodeURIComponent(titled.slice(0, 200)).length);
}

function records() {
    var rows = times(25, function (id) {
        return {id: id, name: word(), price: below(9000) / 4, tags: times(below(4), word)};
    });
    var dear = JSON.parse(JSON.stringify(rows)).filter(function (row) { return row.price > 500; });
    mix(dear.reduce(function (sum, row) {
        for (var key in row) sum += key.length;
        return sum + row.tags.concat(row.name).join("/").length + parseInt(row.price + "px", 10);
    }, 0));
}

function Tree(key) {
    this.key = key;
    this.left = this.right = null;
}

Tree.prototype.insert = function (key) {
    var side = key < this.key ? "left" : "right";
    if (this[side]) this[side].insert(key);
    else this[side] = new Tree(key);
};

Object.defineProperty(Tree.prototype, "height", {
    get: function () {
        return 1 + Math.max(this.left ? this.left.height : 0, this.right ? this.right.height : 0);
    }
});

function trees() {
    var root = new Tree(500);
    for (var i = 0; i < 100; i++) root.insert(below(1000));
    mix(root.height);
}

function editDistance(a, b) {
    var row = times(b.length + 1, Number);
    for (var i = 0; i < a.length; i++) {
        var diagonal = row[0]++;
        for (var j = 0; j < b.length; j++) {
            var replaced = diagonal + (a.charCodeAt(i) === b.charCodeAt(j) ? 0 : 1);
            diagonal = row[j + 1];
            row[j + 1] = Math.min(replaced, diagonal + 1, row[j] + 1);
        }
    }
    return row.pop();
}

function numbers() {
    var composite = new Uint8Array(500 + below(500)), sum = 0;
    for (var n = 2; n < composite.length; n++) {
        if (composite[n]) continue;
        sum += Math.sqrt(n) / (1 + (n & 7));
        for (var multiple = n * n; multiple < composite.length; multiple += n)
            composite[multiple] = 1;
    }
    mix(Math.floor(sum));
    for (var pair = 0; pair < 12; pair++) mix(editDistance(word(), word()));
}

function expression(depth) {
    if (!depth) return below(2) ? "x" : String(below(9));
    return "(" + expression(depth - 1) + " " + "+-*%&|^"[below(7)] + " " +
        expression(below(depth)) + ")";
}

function closures() {
    var chain = times(4, function () {
        return new Function("x", "return " + expression(4));
    }).reduce(function (inner, step) {
        return function () {
            var value = step.call(null, inner.apply(null, arguments));
            if (isNaN(value)) throw new RangeError("divided by zero");
            return value % 1009;
        };
    });
    for (var x = 0; x < 15; x++) {
        try {
            mix(chain(x));
        } catch (error) {
            mix(error.message.length);
        }
    }
}

for (var round = 0; round < rounds; round++)
    [text, records, trees, numbers, closures].forEach(function (part) { part(); });
print((checksum >>> 0).toString(16));

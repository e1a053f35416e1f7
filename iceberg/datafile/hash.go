package datafile

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/zeebo/xxh3"

	"github.com/icefork/icefork/iceberg/value"
)

// Hash stands for a row, a key or a value. Every field hashes with a seed of its own, and a row's hash is the sum of
// the hashes of its values. So rows can be hashed one column at a time.
type Hash struct{ Hi, Lo uint64 }

func (h Hash) plus(other Hash) Hash { return Hash{h.Hi + other.Hi, h.Lo + other.Lo} }

// rehash hides that h is a sum, so that values cannot move between the items of a collection unnoticed.
func (h Hash) rehash(seed uint64) Hash {
	var data [16]byte
	binary.LittleEndian.PutUint64(data[:], h.Hi)
	binary.LittleEndian.PutUint64(data[8:], h.Lo)
	return hashBytes(data[:], seed)
}

func hashBytes(data []byte, seed uint64) Hash {
	h := xxh3.Hash128Seed(data, seed)
	return Hash{h.Hi, h.Lo}
}

func hashString(text string, seed uint64) Hash {
	h := xxh3.HashString128Seed(text, seed)
	return Hash{h.Hi, h.Lo}
}

func hashNull(seed uint64) Hash { return hashBytes(nil, ^seed) }

// HashWord scrambles a word in two ways that the seed chooses. Most values are words, and XXH3 takes three times as
// long for one.
func HashWord(word, seed uint64) Hash {
	const odd = 0x9e3779b97f4a7c15
	return Hash{scramble(word ^ seed), scramble(word*odd + seed*seed)}
}

// scramble is the finalizer of SplitMix64. It gives no two words the same result.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// hashFloat gives every NaN one hash.
func hashFloat(number float64, seed uint64) Hash {
	if math.IsNaN(number) {
		number = math.NaN()
	}
	return HashWord(math.Float64bits(number), seed)
}

func hashDecimal(n decimal128.Num, seed uint64) Hash {
	if fitsWord := n.HighBits() == int64(n.LowBits())>>63; fitsWord {
		return HashWord(n.LowBits(), seed)
	}
	return Hash{uint64(n.HighBits()), n.LowBits()}.rehash(seed)
}

// hashValue gives the hash that the value has when a file holds it.
func hashValue(v value.Value, seed uint64) Hash {
	switch v := v.(type) {
	case int64:
		return HashWord(uint64(v), seed)
	case float64:
		return hashFloat(v, seed)
	case string:
		return hashString(v, seed)
	case *big.Int:
		return hashDecimal(decimal128.FromBigInt(v), seed)
	}
	return hashNull(seed)
}

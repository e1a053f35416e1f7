package rows

// counter is a map from hashes to counts, which is a few times as fast as Go's own: it need not hash its keys.
// The zero counter is empty.
type counter struct {
	// slots are a power of two in number, and at most half of them are used.
	slots []slot
	used  int
}

type slot struct {
	hash   Hash
	count  int
	isUsed bool
}

func (c *counter) clear() {
	clear(c.slots)
	c.used = 0
}

// of returns the count of a hash. The pointer is good until the next call.
func (c *counter) of(h Hash) *int {
	if 2*c.used >= len(c.slots) {
		c.grow()
	}
	for at := h.Lo; ; at++ {
		s := &c.slots[at&uint64(len(c.slots)-1)]
		if !s.isUsed {
			s.hash, s.isUsed = h, true
			c.used++
		}
		if s.hash == h {
			return &s.count
		}
	}
}

func (c *counter) grow() {
	old := c.slots
	*c = counter{slots: make([]slot, max(8, 2*len(old)))}
	for _, s := range old {
		if s.isUsed {
			*c.of(s.hash) = s.count
		}
	}
}

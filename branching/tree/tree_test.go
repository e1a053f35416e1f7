package tree

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/icefork/icefork/spec/proptest"
)

// disk keeps nodes in their stored form only, so every read goes through Decode.
type disk struct {
	data         map[int64][]byte
	last         int64
	reads, bytes int
}

func newDisk() *disk { return &disk{data: map[int64][]byte{}} }

func (d *disk) Node(_ context.Context, p Pointer) (*Node, error) {
	d.reads++
	return Decode(p, d.data[p.ID])
}

func (d *disk) apply(t require.TestingT, root Pointer, edits map[string]string) Tree {
	overlay := NewOverlay(d, func() (int64, error) { d.last++; return d.last, nil })
	root, err := overlay.Apply(context.Background(), root, edits)
	require.NoError(t, err)
	for _, made := range overlay.Made() {
		d.data[made.ID] = made.Data
		d.bytes += len(made.Data)
	}
	return Tree{Nodes: d, Root: root}
}

func numbered(count int) map[string]string {
	pairs := map[string]string{}
	for i := range count {
		pairs[fmt.Sprintf("table-%06d", i)] = fmt.Sprint("value ", i)
	}
	return pairs
}

func TestTreeAgreesWithAMap(t *testing.T) {
	ctx := t.Context()
	proptest.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		span := rapid.SampledFrom([]int{12, 300, 3000}).Draw(t, "keys")
		key := func(i int) string { return fmt.Sprintf("%04d", i) }
		d := newDisk()
		trees, models := []Tree{{Nodes: d}}, []map[string]string{{}}
		for step := range 8 {
			from := random.IntN(len(trees))
			edits, model := map[string]string{}, maps.Clone(models[from])
			for range 1 + random.IntN(4) {
				start, value := random.IntN(span), []string{"", "a", fmt.Sprint(step)}[random.IntN(3)]
				length := []int{1, 3, 40, span}[random.IntN(4)]
				for i := max(0, start-length); i < min(span, start+length); i += 1 + random.IntN(2)*(step%2) {
					edits[key(i)] = value
				}
			}
			maps.Copy(model, edits)
			maps.DeleteFunc(model, func(_, value string) bool { return value == "" })
			tree := d.apply(t, trees[from].Root, edits)
			require.Equal(t, newDisk().apply(t, Pointer{}, model).Root.Hash, tree.Root.Hash, "the shape depends on history")

			for range 20 {
				k := key(random.IntN(span + 1))
				value, err := tree.Get(ctx, k)
				require.NoError(t, err)
				require.Equal(t, model[k], value)
			}

			prefix, after := key(random.IntN(span))[:random.IntN(4)], key(random.IntN(span))[:random.IntN(5)]
			var wantPairs, gotPairs []Pair
			for _, k := range slices.Sorted(maps.Keys(model)) {
				if strings.HasPrefix(k, prefix) && k > after {
					wantPairs = append(wantPairs, Pair{k, model[k]})
				}
			}
			for pair, err := range tree.Scan(ctx, prefix, after) {
				require.NoError(t, err)
				gotPairs = append(gotPairs, pair)
			}
			require.Equal(t, wantPairs, gotPairs)

			other := random.IntN(len(trees))
			var want, got []Difference
			for i := range span {
				if k := key(i); k > after && models[other][k] != model[k] {
					want = append(want, Difference{k, models[other][k], model[k]})
				}
			}
			for difference, err := range Diff(ctx, trees[other], tree, after) {
				require.NoError(t, err)
				got = append(got, difference)
			}
			require.Equal(t, want, got)
			trees, models = append(trees, tree), append(models, model)
		}
	})
}

func TestSmallChangesTouchFewNodes(t *testing.T) {
	d := newDisk()
	large := d.apply(t, Pointer{}, numbered(50_000))
	require.InDelta(t, 16, 50_000/(float64(d.last)*15/16), 1, "mean fan-out")

	const rounds = 100
	written := d.last
	for i := range rounds {
		key := fmt.Sprintf("table-%06d%s", i*499, []string{"", "-new"}[i%2])
		changed := d.apply(t, large.Root, map[string]string{key: "changed"})
		d.reads = 0
		for difference, err := range Diff(t.Context(), large, changed, "") {
			require.NoError(t, err)
			require.Equal(t, key, difference.Key)
		}
		require.LessOrEqual(t, d.reads, 30)
	}
	require.LessOrEqual(t, d.last-written, int64(5*rounds))
}

// A new hash here is a new storage format, which needs a version and a migration.
func TestStoredFormatIsPinned(t *testing.T) {
	d := newDisk()
	root := d.apply(t, Pointer{}, numbered(1000)).Root
	require.Equal(t, "df96dc1cbed80d8d9ab639c1cf7a6acbb36ddc2686f6807bbb3824f0aaf6109f", hex.EncodeToString(root.Hash[:]))

	leaf := d.apply(t, Pointer{}, map[string]string{"ab": "1", "ac": "2"}).Root
	require.Equal(t, "\x01\x00\x02\x00\x02ab\x011\x01\x01c\x012", string(d.data[leaf.ID]))
}

func TestDamageIsNoticed(t *testing.T) {
	d := newDisk()
	tree := d.apply(t, Pointer{}, numbered(100))
	stored := d.data[tree.Root.ID]
	for i := range stored {
		d.data[tree.Root.ID] = slices.Clone(stored)
		d.data[tree.Root.ID][i] ^= 1
		var failure error
		for _, err := range tree.Scan(t.Context(), "", "") {
			failure = err
		}
		require.Error(t, failure, "byte %d", i)
	}
}

func FuzzDecode(f *testing.F) {
	d := newDisk()
	d.apply(f, Pointer{}, numbered(40))
	for _, data := range d.data {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n, _, err := decode(data)
		if err != nil {
			return
		}
		encoded, hash := n.encode()
		again, err := Decode(Pointer{Hash: hash}, encoded)
		require.NoError(t, err)
		require.Equal(t, n, again)
	})
}

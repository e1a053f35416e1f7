//go:build conformance

package warehouses

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/warehouse/cloud"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// failure answers a request in place of the storage, to which it may pass the request on.
type failure func(w http.ResponseWriter, r *http.Request, storage http.Handler)

func answerWith(status int, code string) failure {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

var slowDown = answerWith(http.StatusServiceUnavailable, "SlowDown")

func loseAnswer(_ http.ResponseWriter, r *http.Request, storage http.Handler) {
	storage.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// sendHalf passes on the storage's headers, and half of its body.
func sendHalf(w http.ResponseWriter, r *http.Request, storage http.Handler) {
	answer := httptest.NewRecorder()
	storage.ServeHTTP(answer, r)
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}

func cutBody(w http.ResponseWriter, r *http.Request, storage http.Handler) {
	sendHalf(w, r, storage)
	panic(http.ErrAbortHandler)
}

func stallBody(w http.ResponseWriter, r *http.Request, storage http.Handler) {
	sendHalf(w, r, storage)
	<-r.Context().Done()
}

// faultyProxy stands between the environment's endpoint and the storage.
type faultyProxy struct {
	mu sync.Mutex
	// choose returns nil for a request that is to pass.
	choose func(*http.Request) failure
	failed atomic.Int64
}

func (s storage) behindProxy(t *testing.T) *faultyProxy {
	target, err := url.Parse(s.endpoint)
	require.NoError(t, err)
	direct := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	direct.ErrorLog = log.New(io.Discard, "", 0)
	p := &faultyProxy{}
	p.fail(nil)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		fail := p.choose(r)
		p.mu.Unlock()
		// Go's client repeats a request that fails on a connection that it had used before, which would hide the fault.
		w.Header().Set("Connection", "close")
		// A recorder would take "100 Continue" for the answer.
		r.Header.Del("Expect")
		if fail == nil {
			direct.ServeHTTP(w, r)
			return
		}
		p.failed.Add(1)
		fail(w, r, direct)
	}))
	t.Cleanup(front.Close)
	t.Setenv(s.variable, strings.Replace(os.Getenv(s.variable), target.Host, front.Listener.Addr().String(), 1))
	return p
}

func (p *faultyProxy) failBy(choose func(*http.Request) failure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

// fail has every request fail, or none if f is nil.
func (p *faultyProxy) fail(f failure) { p.failBy(func(*http.Request) failure { return f }) }

func (p *faultyProxy) failNext(count int, f failure) {
	p.failBy(func(*http.Request) failure {
		if count == 0 {
			return nil
		}
		count--
		return f
	})
}

func (p *faultyProxy) throttle(share float64) {
	random := rand.New(rand.NewPCG(1, 1))
	p.failBy(func(*http.Request) failure {
		if random.Float64() < share {
			return slowDown
		}
		return nil
	})
}

func (s storage) everyCallIsRetried(t *testing.T) {
	proxy := s.behindProxy(t)
	proxy.failNext(3, slowDown)
	ctx, w := t.Context(), open(t, &cloud.Clouds{}, s.bucket+"/retried")
	file, content := w.Root()+"/t/a", strings.Repeat("rows", 1000)
	read := func() {
		data, err := w.Read(ctx, file, 1<<20)
		require.NoError(t, err)
		require.Equal(t, content, string(data))
	}
	calls := []func(){
		func() { require.NoError(t, w.Write(ctx, file, []byte(content))) },
		read,
		func() {
			part := make([]byte, 2000)
			require.NoError(t, w.ReadRange(ctx, file, 1001, part))
			require.Equal(t, content[1001:3001], string(part))
		},
		func() {
			size, err := w.Size(ctx, file)
			require.NoError(t, err)
			require.EqualValues(t, len(content), size)
		},
		func() { require.Len(t, sizesIn(t, w, w.Root()+"/t"), 1) },
		func() { require.NoError(t, w.Delete(ctx, file)) },
		func() {
			exists, err := w.Exists(ctx, file)
			require.NoError(t, err)
			require.False(t, exists)
		},
	}
	for _, f := range []failure{slowDown, answerWith(http.StatusTooManyRequests, "Busy"), loseAnswer, cutBody} {
		for _, call := range calls {
			proxy.failNext(3, f)
			call()
		}
	}

	proxy.fail(nil)
	require.NoError(t, w.Write(ctx, file, []byte(content)))
	proxy.failNext(1, stallBody)
	read()

	proxy.fail(answerWith(http.StatusForbidden, "AccessDenied"))
	before := proxy.failed.Load()
	_, err := w.Read(ctx, file, 1<<20)
	require.ErrorIs(t, err, fault.Unavailable)
	require.ErrorContains(t, err, "refused the server's credentials")
	require.Equal(t, before+1, proxy.failed.Load(), "a refusal is not retried")
}

func (s storage) throttledMergeAndCollect(t *testing.T) {
	proxy := s.behindProxy(t)
	proxy.throttle(0.3)
	s.mergeAndCollectIn(t, "throttled")
	require.Positive(t, proxy.failed.Load())
}

func TestAListingThatFailsMidwayVisitsEachFileOnce(t *testing.T) {
	s := startGCS(t)
	const overOnePage = 1001
	for i := range overOnePage {
		require.NoError(t, s.put(fmt.Sprint("wh/t/", i), nil))
	}
	proxy := s.behindProxy(t)
	w := open(t, &cloud.Clouds{}, s.bucket+"/wh")
	proxy.failBy(func(r *http.Request) failure {
		if r.URL.Query().Get("pageToken") != "" && proxy.failed.Load() < 3 {
			return cutBody
		}
		return nil
	})
	require.Len(t, sizesIn(t, w, w.Root()+"/t"), overOnePage)
	require.EqualValues(t, 3, proxy.failed.Load())
}

func TestACommitThatTheStorageFailsIsA503(t *testing.T) {
	const orders = "/sales/tables/orders"
	s := startS3(t)
	proxy := s.behindProxy(t)
	l := s.serve(t, s.bucket+"/wh")
	l.call(http.MethodPost, "", []byte(`{"namespace": ["sales"]}`))
	definition, err := json.Marshal(sim.Definition(2, "month"))
	require.NoError(t, err)
	l.call(http.MethodPost, "/sales/tables", append([]byte(`{"name": "orders",`), definition[1:]...))
	_, _, err = l.api.CreateBranch(t.Context(), spec.CreateBranchRequest{Name: "dev"})
	require.NoError(t, err)
	commit, err := l.engine.Plan(l.load(orders), sim.Append(sim.Rows(1, 1)...))
	require.NoError(t, err)

	denied := answerWith(http.StatusForbidden, "AccessDenied")
	for cause, f := range map[string]failure{"AccessDenied": denied, "SlowDown": slowDown} {
		proxy.fail(f)
		status, header, answer := l.send(http.MethodPost, orders, commit.JSON())
		require.Equal(t, http.StatusServiceUnavailable, status, "%s", answer)
		require.NotEmpty(t, header.Get("Retry-After"))
		require.Contains(t, string(answer), cause)
	}

	// An import goes on to the next table after any error but a 503.
	proxy.fail(denied)
	_, err = l.api.Import(t.Context(), "main", spec.ImportRequest{
		Identifier:       spec.Identifier{Namespace: spec.Namespace{"sales"}, Name: "theirs"},
		MetadataLocation: s.bucket + "/wh/theirs/1.metadata.json",
	})
	require.ErrorIs(t, err, fault.BadRequest)
	require.ErrorContains(t, err, "refused the server's credentials")

	proxy.fail(nil)
	l.call(http.MethodPost, orders, commit.JSON())
	l.add("/sales@dev/tables/orders", 2)

	// A merge that cannot read a manifest has met no conflict.
	proxy.fail(denied)
	_, err = l.api.Merge(t.Context(), "main", spec.MergeRequest{Source: "dev"})
	require.ErrorIs(t, err, fault.Unavailable)
	require.ErrorContains(t, err, "cannot read")

	proxy.fail(nil)
	_, err = l.api.Merge(t.Context(), "main", spec.MergeRequest{Source: "dev"})
	require.NoError(t, err)
	rows, err := l.engine.Scan(l.load(orders))
	require.NoError(t, err)
	require.ElementsMatch(t, []int64{1, 2}, sim.IDs(rows))
}

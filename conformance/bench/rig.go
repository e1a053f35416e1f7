//go:build conformance

package main

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/icefork/icefork/conformance/parts"
)

// rig holds what a run has started, and what it has found.
type rig struct {
	options
	ctx  context.Context //nolint:containedctx // a rig lives for one run
	home string

	report   report
	row      string
	shared   *field
	paths    int
	cleanUps []func() error
}

// backends are the PostgreSQL and the MinIO that all contenders share. Each has a database and a prefix of its own.
type backends struct {
	postgres *parts.Postgres
	minio    *parts.MinIO
}

func (b *backends) bucket(prefix string) bucket {
	return bucket{prefix: prefix, client: s3.New(b.minio.Client.Options(), func(o *s3.Options) {
		// The SDK keeps ten connections, so the floor's other writers would have to open theirs again and again.
		o.HTTPClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: writers}, Timeout: patience}
	})}
}

// field is the contenders on one kind of storage.
type field struct {
	catalog *server
	bare    *bare
}

// sharedField is on PostgreSQL and MinIO. It lasts from row to row.
func (r *rig) sharedField() (_ *field, err error) {
	if r.shared != nil {
		return r.shared, nil
	}
	b, f := &backends{}, &field{}
	if b.postgres, err = parts.StartPostgres(); err != nil {
		return nil, err
	}
	r.atEnd(b.postgres.Close)
	if b.minio, err = parts.StartMinIO(); err != nil {
		return nil, err
	}
	r.atEnd(b.minio.Close)
	if f.bare, err = r.bareOn(b); err != nil {
		return nil, err
	}
	if f.catalog, err = r.iceforkOn(b); err != nil {
		return nil, err
	}
	r.shared = f
	return f, nil
}

func (r *rig) connTo(address string) conn { return conn{address: address, encoding: r.encoding} }

func (r *rig) start(s *server, address string) (*server, error) {
	s.log, s.chains = r.freshPath()+".log", map[int]chain{}
	for i := range s.conns {
		s.conns[i] = r.connTo(address)
	}
	r.atEnd(func() error {
		s.stop()
		return nil
	})
	_, err := s.start()
	return s, err
}

// freshPath names something that does not exist yet, and will not outlast the run.
func (r *rig) freshPath() string {
	r.paths++
	return filepath.Join(r.home, strconv.Itoa(r.paths))
}

func (r *rig) atEnd(cleanUp func() error) { r.cleanUps = append(r.cleanUps, cleanUp) }

// clear ends all that is running, the latest first.
func (r *rig) clear() (err error) {
	for _, cleanUp := range slices.Backward(r.cleanUps) {
		err = errors.Join(err, cleanUp())
	}
	r.cleanUps, r.shared = nil, nil
	return err
}

// compare races the contenders, and records how the first stands against the targets.
func (r *rig) compare(work string, contenders []contender, targets ...target) error {
	series, err := r.race(contenders...)
	if err != nil {
		return err
	}
	r.record(finding{Work: work, Subject: contenders[0].name, Targets: targets, Series: series})
	return nil
}

func (r *rig) record(f finding) {
	f.Row = r.row
	f.judge()
	r.report.Findings = append(r.report.Findings, f)
}

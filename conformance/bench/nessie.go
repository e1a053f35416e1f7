//go:build conformance

package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/icefork/icefork/conformance/parts"
)

const nessieVersion = "0.110.0"

// fetchNessie returns the path of Nessie's jar, in the Maven repository that the suites share.
func fetchNessie(ctx context.Context) (string, error) {
	repository := filepath.Join(parts.CacheDir(), "maven")
	jar := filepath.Join(repository, "org/projectnessie/nessie/nessie-quarkus", nessieVersion, "nessie-quarkus-"+nessieVersion+"-runner.jar")
	if _, err := os.Stat(jar); err == nil {
		return jar, nil
	}
	artifact := "org.projectnessie.nessie:nessie-quarkus:" + nessieVersion + ":jar:runner"
	mvn := exec.CommandContext(ctx, "mvn", "-B", "-q", "-Dmaven.repo.local="+repository,
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:get", "-Dtransitive=false", "-Dartifact="+artifact)
	if err := mvn.Run(); err != nil {
		return "", fmt.Errorf("mvn did not fetch %s (%w)", artifact, err)
	}
	return jar, nil
}

// newestJava prefers the newest JDK that Debian's folder holds to the one on the path.
func newestJava() string {
	java, newest := "java", 0
	releases, _ := filepath.Glob("/usr/lib/jvm/*/release")
	pattern := regexp.MustCompile(`JAVA_VERSION="(\d+)`)
	for _, release := range releases {
		text, _ := os.ReadFile(release)
		if match := pattern.FindSubmatch(text); match != nil {
			if version, _ := strconv.Atoi(string(match[1])); version > newest {
				java, newest = filepath.Join(filepath.Dir(release), "bin", "java"), version
			}
		}
	}
	return java
}

func (r *rig) nessieOn(b *backends) (*server, error) {
	address, err := parts.FreeAddress()
	if err != nil {
		return nil, err
	}
	database, err := b.postgres.CreateDatabase(r.ctx, "nessie")
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	files := b.bucket("nessie")
	const store, s3 = "nessie.version.store.persist.", "nessie.catalog.service.s3.default-options."
	// What Nessie's image takes in the smallest container that its manual allows, of 4 GB.
	args := []string{"-XX:+UseParallelGC", "-Xmx2g"}
	for _, setting := range []string{
		"quarkus.http.host=" + host, "quarkus.http.port=" + port, "quarkus.management.host=" + host, "quarkus.management.port=0",
		"quarkus.otel.sdk.disabled=true", "quarkus.http.access-log.enabled=false",

		"nessie.version.store.type=JDBC2", store + "jdbc.datasource=postgresql",
		"quarkus.datasource.postgresql.jdbc.url=jdbc:postgresql://" + b.postgres.Address + "/nessie",
		"quarkus.datasource.postgresql.username=icefork", "quarkus.datasource.postgresql.password=unused",
		// Recommended for a single node. It spares Nessie the query that Icefork makes for every request.
		store + "reference-cache-ttl=PT1H", store + "reference-cache-negative-ttl=PT1H",

		"nessie.catalog.default-warehouse=lake", "nessie.catalog.warehouses.lake.location=" + files.root(),
		s3 + "endpoint=" + b.minio.Endpoint, s3 + "region=" + parts.S3Region, s3 + "path-style-access=true",
		s3 + "auth-type=STATIC", s3 + "access-key=urn:nessie-secret:quarkus:bench.s3",
		"bench.s3.name=" + parts.S3AccessKey, "bench.s3.secret=" + parts.S3SecretKey,
	} {
		args = append(args, "-D"+setting)
	}
	return r.start(&server{dialect: nessieAPI{}, name: nessie, database: database, files: files, command: func() *exec.Cmd {
		cmd := exec.Command(newestJava(), append(args, "-jar", r.nessieJar)...)
		cmd.Dir, cmd.Env = r.home, b.minio.Environment()
		return cmd
	}}, address)
}

type nessieAPI struct{}

const nessieTrees = "/api/v2/trees"

type nessieReference struct{ Reference struct{ Hash string } }

func (nessieAPI) icebergRoot() string { return "/iceberg" }

func (nessieAPI) configPath(branch string) string { return "/iceberg/" + branch + "/v1/config" }

func (nessieAPI) head(c *conn, branch string) (string, error) {
	found, err := decode[nessieReference](c.get(nessieTrees + "/" + branch))
	return found.Reference.Hash, err
}

func (n nessieAPI) branching(c *conn, name, from string) (func() error, error) {
	start, err := n.head(c, from)
	path, body := nessieTrees+"?type=BRANCH&name="+name, fmt.Appendf(nil, `{"type":"BRANCH","name":%q,"hash":%q}`, from, start)
	return func() error {
		made, err := decode[nessieReference](c.post(path, body))
		return cmp.Or(err, check("the new branch's head", made.Reference.Hash, start))
	}, err
}

func (n nessieAPI) merging(c *conn, source, target string, _ int) (func() error, error) {
	from, fromErr := n.head(c, source)
	into, intoErr := n.head(c, target)
	path := fmt.Sprintf("%s/%s@%s/history/merge", nessieTrees, target, into)
	body := fmt.Appendf(nil, `{"fromRefName":%q,"fromHash":%q}`, source, from)
	return func() error {
		outcome, err := decode[struct{ WasApplied bool }](c.post(path, body))
		return cmp.Or(err, check("wasApplied", outcome.WasApplied, true))
	}, cmp.Or(fromErr, intoErr)
}

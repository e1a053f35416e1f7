package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/server/auth"
)

const (
	pyicebergFile = ".pyiceberg.yaml"
	pyicebergHome = "PYICEBERG_HOME"
)

// nameInVariable matches the catalog names that an environment variable can hold. PyIceberg reads each "_" in a
// variable's name as "-".
var nameInVariable = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// pointPyIceberg returns env, changed so that the named PyIceberg catalogs open ref. If none is named, it changes
// "default", the catalog that a bare load_catalog() opens, and those that open target, which is empty outside a run.
func pointPyIceberg(
	env, catalogs []string, uri, target, ref string, as command.Credentials,
) (changed []string, cleanUp func(), err error) {
	config, configErr := readPyIcebergConfig()
	if len(catalogs) == 0 {
		catalogs = []string{"default"}
		if name := defaultCatalog(env, config); name != "" {
			catalogs = append(catalogs, name)
		}
		catalogs = append(catalogs, catalogsOn(env, config, uri, target)...)
	}
	settings := [][2]string{{"type", "rest"}, {"uri", uri}, {"warehouse", ref}}
	switch {
	case as.Token != "":
		settings = append(settings, [2]string{"token", as.Token})
	case as.Credential != "":
		// The catalog's own settings may name another token endpoint, which must not get this secret.
		settings = append(settings, [2]string{"credential", as.Credential},
			[2]string{"oauth2-server-uri", uri + auth.TokenPath})
	}
	needsFile := false
	for _, name := range catalogs {
		name = strings.ToLower(name)
		for _, setting := range settings {
			key, value := setting[0], setting[1]
			if nameInVariable.MatchString(name) {
				env = setVariable(env, strings.ToUpper(strings.ReplaceAll("PYICEBERG_CATALOG__"+name+"__"+key, "-", "_")), value)
			} else {
				needsFile = true
				section(section(config, "catalog"), name)[key] = value
			}
		}
		if as.CACert != "" { // no variable can spell a nested setting
			needsFile = true
			section(section(section(config, "catalog"), name), "ssl")["cabundle"] = as.CACert
		}
	}
	if !needsFile {
		return env, func() {}, nil
	}
	if configErr != nil {
		return nil, nil, fmt.Errorf("cannot read PyIceberg's settings: %w", configErr)
	}
	home, err := writePyIcebergConfig(config)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot write PyIceberg's settings: %w", err)
	}
	return setVariable(env, pyicebergHome, home), func() { _ = os.RemoveAll(home) }, nil
}

// isVariable says whether PyIceberg reads the entry NAME=VALUE as the variable name.
func isVariable(entry, name string) bool {
	spelled, _, _ := strings.Cut(entry, "=")
	return strings.EqualFold(strings.ReplaceAll(spelled, "-", "_"), name)
}

// setVariable drops the other spellings of name, since the one that comes last would win.
func setVariable(env []string, name, value string) []string {
	others := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return isVariable(entry, name) })
	return append(others, name+"="+value)
}

func defaultCatalog(env []string, config map[string]any) string {
	name, _ := config["default-catalog"].(string)
	for _, entry := range env {
		if isVariable(entry, "PYICEBERG_DEFAULT_CATALOG") {
			_, name, _ = strings.Cut(entry, "=")
		}
	}
	return name
}

// catalogsOn returns the configured catalogs that open a branch of the server at uri.
func catalogsOn(env []string, config map[string]any, uri, branch string) (names []string) {
	uris, warehouses := map[string]string{}, map[string]string{}
	inFile, _ := config["catalog"].(map[string]any)
	for name, settings := range inFile {
		settings, _ := settings.(map[string]any)
		uris[name], _ = settings["uri"].(string)
		warehouses[name], _ = settings["warehouse"].(string)
	}
	for _, entry := range env {
		variable, value, _ := strings.Cut(entry, "=")
		setting, isCatalog := strings.CutPrefix(strings.ToLower(variable), "pyiceberg_catalog__")
		name, key, _ := strings.Cut(setting, "__")
		switch name = strings.ReplaceAll(name, "_", "-"); {
		case isCatalog && key == "uri":
			uris[name] = value
		case isCatalog && key == "warehouse":
			warehouses[name] = value
		}
	}
	normal := func(uri string) string {
		return strings.Replace(strings.ToLower(strings.TrimRight(uri, "/")), "//localhost", "//127.0.0.1", 1)
	}
	for _, name := range slices.Sorted(maps.Keys(uris)) {
		if normal(uris[name]) == normal(uri) && strings.EqualFold(cmp.Or(warehouses[name], command.MainBranch), branch) {
			names = append(names, name)
		}
	}
	return names
}

// readPyIcebergConfig reads the file that PyIceberg would. The map is never nil.
func readPyIcebergConfig() (map[string]any, error) {
	home, _ := os.UserHomeDir() // without one, there is no file in it
	for _, dir := range []string{os.Getenv(pyicebergHome), home, "."} {
		path := filepath.Join(dir, pyicebergFile)
		content, err := os.ReadFile(path)
		if dir == "" || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return map[string]any{}, fmt.Errorf("%s: %w", path, err)
		}
		var document yaml.Node
		if err := yaml.Unmarshal(content, &document); err != nil {
			return map[string]any{}, fmt.Errorf("%s: %w", path, err)
		}
		for _, root := range document.Content {
			if config, ok := asPyIcebergReads(root).(map[string]any); ok {
				return config, nil
			}
		}
	}
	return map[string]any{}, nil
}

// asPyIcebergReads keeps every value as text, and lowers every key.
func asPyIcebergReads(node *yaml.Node) any {
	switch node.Kind {
	case yaml.MappingNode:
		mapping := map[string]any{}
		for pair := range slices.Chunk(node.Content, 2) {
			mapping[strings.ToLower(pair[0].Value)] = asPyIcebergReads(pair[1])
		}
		return mapping
	case yaml.SequenceNode:
		var list []any
		for _, item := range node.Content {
			list = append(list, asPyIcebergReads(item))
		}
		return list
	}
	return node.Value
}

func section(config map[string]any, key string) map[string]any {
	inner, ok := config[key].(map[string]any)
	if !ok {
		inner = map[string]any{}
		config[key] = inner
	}
	return inner
}

// writePyIcebergConfig uses a folder that only this user can read, since the settings may hold secrets.
func writePyIcebergConfig(config map[string]any) (home string, err error) {
	content, err := yaml.Marshal(config)
	if err != nil {
		return "", err
	}
	if home, err = os.MkdirTemp("", "icefork-pyiceberg-"); err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(home, pyicebergFile), content, 0o600); err != nil {
		return "", errors.Join(err, os.RemoveAll(home))
	}
	return home, nil
}

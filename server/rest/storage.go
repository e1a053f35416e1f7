package rest

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/iceberg/warehouse/delegation"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Storage is how clients are given access to a table's files.
type Storage struct {
	// Settings lead an engine to the storage. They hold no secret.
	Settings map[string]string
	// Ways are those in which Delegate is offered, best first: spec.VendedCredentials and spec.RemoteSigning.
	Ways     []string
	Delegate *delegation.Delegate
	// Log is told why a table came without the credentials that were asked for.
	Log *slog.Logger
}

// Defaults are what /v1/config says of the storage of the warehouse at root.
func (s Storage) Defaults(root string) map[string]string {
	scheme, _, _ := warehouse.SplitObject(root)
	defaults := s.settingsWith(map[string]string{spec.SettingStorage: scheme})
	if len(s.Ways) > 0 {
		defaults[spec.SettingAccessDelegation] = strings.Join(s.Ways, ",")
	}
	return defaults
}

func (s Storage) settingsWith(more map[string]string) map[string]string {
	maps.Copy(more, s.Settings)
	return more
}

// fileAccess is the part of an answer that leads to a table's files.
type fileAccess struct {
	Config      map[string]string   `json:"config"`
	Credentials []storageCredential `json:"storage-credentials,omitempty"`
	Signing     *signingConfig      `json:"remote-signing-config,omitempty"`

	// version changes whenever the rest does, and is empty for plain access.
	version string
}

func (s Storage) plainAccess() fileAccess {
	if s.Settings == nil {
		return fileAccess{Config: map[string]string{}}
	}
	return fileAccess{Config: s.Settings}
}

// wayFor returns the best way that the request asks for too, or "".
func (s Storage) wayFor(c echo.Context) string {
	for _, way := range s.Ways {
		for asked := range strings.SplitSeq(strings.Join(c.Request().Header.Values(spec.HeaderAccessDelegation), ","), ",") {
			// Some clients write vended_credentials.
			if strings.EqualFold(strings.ReplaceAll(strings.TrimSpace(asked), "_", "-"), way) {
				return way
			}
		}
	}
	return ""
}

// accessTo is plain for a table to which no access can be delegated. The engine may have keys of its own.
func (a *api) accessTo(c echo.Context, name catalog.Name, uuid string) (fileAccess, error) {
	ctx, way := c.Request().Context(), a.storage.wayFor(c)
	if way == "" {
		return a.storage.plainAccess(), nil
	}
	scope, err := a.scopeOf(ctx, name, uuid)
	if err != nil || len(scope.OnS3()) == 0 {
		return a.storage.plainAccess(), err
	}
	var granted fileAccess
	if way == spec.RemoteSigning {
		granted = a.storage.signedAccess(scope, name, uuid)
	} else if granted, err = a.storage.vendedAccess(ctx, scope, name, uuid); errors.Is(err, fault.Forbidden) {
		return a.storage.withoutCredentials(ctx, name, err), nil
	} else if err != nil {
		return granted, err
	}
	// Java would try to delete the files of a failed or empty write, and some releases fail the job if they cannot.
	granted.Config["s3.delete-enabled"] = "false"
	c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
	return granted, nil
}

func (s Storage) withoutCredentials(ctx context.Context, name catalog.Name, cause error) fileAccess {
	s.Log.WarnContext(ctx, "table sent without storage credentials", "table", name.String(), "error", cause)
	return s.plainAccess()
}

func (a *api) scopeOf(ctx context.Context, name catalog.Name, uuid string) (delegation.Scope, error) {
	reach, err := a.catalog.AllowedFolders(ctx, name, uuid)
	return delegation.Scope{Principal: access.Of(ctx).Principal(), Read: reach.Read, Write: reach.Write}, err
}

// uuidParameter ties a route to one table. It may be a staged one, and is never another that took the name.
const uuidParameter = "table-uuid"

// endpointOf returns a route of a table, relative to the catalog's URI.
func endpointOf(name catalog.Name, uuid, route string) string {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	namespace := escape(strings.Join(name.Namespace, levelSeparator))
	return strings.Join([]string{
		"v1", name.Ref.Prefix(), "namespaces", namespace, "tables", escape(name.Name), route,
	}, "/") +
		"?" + uuidParameter + "=" + escape(uuid)
}

func (s Storage) offers(way string) bool { return slices.Contains(s.Ways, way) }

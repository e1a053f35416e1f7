package ui

import (
	"io/fs"
	"net/http"
	"path"

	"github.com/labstack/echo/v4"
)

type asset struct {
	content            []byte
	mediaType, version string
}

func readAssets() (map[string]asset, error) {
	mediaTypes := map[string]string{
		".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
	}
	files, err := fs.ReadDir(embedded, "static")
	if err != nil {
		return nil, err
	}
	assets := map[string]asset{}
	for _, file := range files {
		content, err := fs.ReadFile(embedded, "static/"+file.Name())
		if err != nil {
			return nil, err
		}
		assets[file.Name()] = asset{content, mediaTypes[path.Ext(file.Name())], digest(string(content))}
	}
	return assets, nil
}

// assetURL changes with the asset's content, so a browser can cache the response forever.
func (s *site) assetURL(name string) (string, error) {
	assets, err := s.assets()
	return withQuery("/ui/static/"+name, "v", assets[name].version), err
}

func (s *site) serveAsset(c echo.Context, name string) error {
	assets, err := s.assets()
	if err != nil {
		return err
	}
	a, found := assets[name]
	if !found {
		return noSuchPage(c)
	}
	if c.QueryParam("v") == a.version {
		c.Response().Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	return c.Blob(http.StatusOK, a.mediaType, a.content)
}

package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/icefork/icefork/branching/access"
)

// isClientSetting reports whether PyIceberg would use a table property as a setting of its client.
func isClientSetting(property string) bool {
	family, _, dotted := strings.Cut(property, ".")
	return dotted && slices.Contains([]string{"s3", "gcs", "adls", "hdfs", "hf", "client", "auth"}, family) ||
		slices.Contains([]string{"uri", "token", "py-io-impl", "write.py-location-provider.impl"}, property)
}

// checkClientSettings keeps a table's writer from choosing where its readers send their token and storage keys, or what
// code they load.
func checkClientSettings(ctx context.Context, before, after map[string]string) error {
	rights := access.Of(ctx)
	if rights.IsAdmin() {
		return nil
	}
	for property, value := range after {
		if old, had := before[property]; (!had || old != value) && isClientSetting(property) {
			action := fmt.Sprintf("set the table property %.100q, which would configure its readers' clients", property)
			return rights.Refuse(action, "the admin privilege; set it in your own client instead")
		}
	}
	return nil
}

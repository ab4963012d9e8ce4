package pg

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestURLWhosePasswordHasNoClearEndIsRefusedUnquoted(t *testing.T) {
	for _, url := range []string{
		"postgres://u:a@SECRET@host/db", "postgres://u:1/SECRET@host/db", "postgres://u:a@SECRET/b@host/db",
		"postgres://u:1?SECRET@host/db", "postgres://u:1?SECRET=@host/db", "postgres://u:a@SECRET#b@host/db",
		"postgres://u:SECRET%zz@host/db", "postgres://u:SECRET/db", "postgres://u:SECRET@host:port/db",
		"postgres://host/db?password=a&SECRET%", "mysql://u:SECRET@host/db", "password=SECRET", "",
	} {
		_, err := parse(url)
		require.ErrorContains(t, err, "the PostgreSQL URL is not valid", url)
		require.NotContains(t, err.Error(), "SECRET")
	}
}

func TestUsualURLsAreTaken(t *testing.T) {
	for url, host := range map[string]string{
		"postgresql://u:p%40ss@one:5432,two:5433/db?target_session_attrs=read-write": "one",
		"postgres:///db?host=/run/postgresql":                                        "/run/postgresql",
		"postgres://u@/db?host=/run/postgresql":                                      "/run/postgresql",
		"postgres://host/db?user=me@example":                                         "host",
		"postgres://[::1]/db\r\n":                                                    "::1",
	} {
		config, err := parse(url)
		require.NoError(t, err, url)
		require.Equal(t, host, config.ConnConfig.Host)
		require.Equal(t, "db", config.ConnConfig.Database)
	}
}

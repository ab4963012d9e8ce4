package daemon

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/app/home"
)

// distinctive is the shortest secret that is searched for inside other values. A shorter one
// can be there by chance: PATH may hold the password "postgres".
const distinctive = 16

// withoutSecrets returns a Launch hook that keeps the token and the store's password from agents,
// under whatever name the server's environment or a command's has them.
func withoutSecrets(token, store string) func(context.Context, *agentruntime.Launch) error {
	secret := holdsSecret(token, store)
	return func(_ context.Context, launch *agentruntime.Launch) error {
		launch.Env = slices.DeleteFunc(slices.Clone(launch.Env), secret)
		return nil
	}
}

// holdsSecret returns the test for an entry of an environment.
func holdsSecret(token, store string) func(entry string) bool {
	token = cmp.Or(token, strings.TrimSpace(os.Getenv(home.TokenVariable)))
	password := storePassword(store)
	return func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		if password != "" && (strings.Contains(value, store) || strings.Contains(value, ":"+password+"@") ||
			(value == password && strings.Contains(strings.ToUpper(name), "PASS"))) {
			return true
		}
		return slices.ContainsFunc([]string{token, password}, func(s string) bool { return len(s) >= distinctive && strings.Contains(value, s) })
	}
}

func storePassword(store string) string {
	u, err := url.Parse(store)
	if store == "" || err != nil {
		return ""
	}
	password, _ := u.User.Password()
	return cmp.Or(u.Query().Get("password"), password, os.Getenv("PGPASSWORD"))
}

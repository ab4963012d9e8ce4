version: v2
modules:
  - path: messages
  - path: internal/core/state
    lint:
      use: [STANDARD]
      except: [PACKAGE_DIRECTORY_MATCH, PACKAGE_VERSION_SUFFIX]
    # Stored checkpoints must stay readable, but no user can import their Go package.
    breaking:
      use: [FILE]
      except: [FILE_SAME_GO_PACKAGE]
  - path: cluster/internal/wire
    lint:
      use: [STANDARD]
      except: [PACKAGE_DIRECTORY_MATCH, PACKAGE_VERSION_SUFFIX]
lint:
  use: [STANDARD]
breaking:
  use: [FILE]

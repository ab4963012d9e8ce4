version: v2
modules:
  - path: messages
  - path: internal/core/state
    lint:
      use: [STANDARD]
      except: [PACKAGE_DIRECTORY_MATCH, PACKAGE_VERSION_SUFFIX]
  - path: cluster/internal/wire
    lint:
      use: [STANDARD]
      except: [PACKAGE_DIRECTORY_MATCH, PACKAGE_VERSION_SUFFIX]
lint:
  use: [STANDARD]
breaking:
  use: [FILE]

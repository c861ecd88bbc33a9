# Add to .gitlab-ci.yml, and set the CI/CD variables WARPSMITH_URL (the git address of warpsmith) and WARPSMITH_COMMIT.
# It needs no GPU and no key. A commit of warpsmith installs one version of CUDA, so pinning it keeps saved times
# comparable.
kernels:
  image: debian:12
  parallel: 2
  variables:
    TASKS: kernels
    SAVED: kernels/scores.json
    WARPSMITH_HOME: $CI_PROJECT_DIR/.warpsmith/home
  cache:
    key: warpsmith-$WARPSMITH_COMMIT-$CI_NODE_INDEX
    paths: [.warpsmith/package, .warpsmith/home/cache/scores-1]
    when: always
  before_script:
    - apt-get update -qq && apt-get install -qq --yes git ca-certificates
    - |
      if [ ! -d .warpsmith/package ]; then
        git clone "$WARPSMITH_URL" /tmp/warpsmith
        git -C /tmp/warpsmith checkout --detach "$WARPSMITH_COMMIT"
        /tmp/warpsmith/scripts/package .warpsmith/package
      fi
    - apt-get install -qq --yes python3-pip ./.warpsmith/package/warpsmith_*.deb
    - /usr/share/warpsmith/install-toolkit
  script:
    - >-
      warpsmith score "$TASKS" --device emulator --against "$SAVED" --strict
      --shard "${CI_NODE_INDEX:-1}/$CI_NODE_TOTAL" --junit score/junit.xml --html score/score.html
  artifacts:
    when: always
    paths: [score]
    reports:
      junit: score/junit.xml

# Add to .gitlab-ci.yml, and set the CI/CD variables WARPSMITH_URL (the git address of warpsmith) and WARPSMITH_COMMIT.
# It needs no GPU and no key. A commit of warpsmith brings one CUDA compiler, so pinning it keeps saved times comparable.
kernels:
  image: debian:12
  parallel: 2
  variables:
    TASKS: kernels
    SAVED: kernels/scores.json
    WARPSMITH_HOME: $CI_PROJECT_DIR/.warpsmith/home
  cache:
    key: warpsmith-$WARPSMITH_COMMIT-$CI_NODE_INDEX
    paths: [.warpsmith/tool, .warpsmith/home/cache/scores-1]
    when: always
  before_script:
    - apt-get update -qq && apt-get install -qq --yes git
    - |
      if [ ! -d .warpsmith/tool ]; then
        git clone "$WARPSMITH_URL" .warpsmith/tool
        git -C .warpsmith/tool checkout --detach "$WARPSMITH_COMMIT"
      fi
  script:
    - >-
      .warpsmith/tool/scripts/run score "$TASKS" --device emulator --against "$SAVED" --strict
      --shard "${CI_NODE_INDEX:-1}/$CI_NODE_TOTAL" --junit score/junit.xml --html score/score.html
  artifacts:
    when: always
    paths: [score]
    reports:
      junit: score/junit.xml

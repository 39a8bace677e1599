# Set HEAL_SOURCE to where pip finds heal-check: git+https://.../heal-check@<commit>, or a wheel.
# --run runs the base's version of each test that checks less, so install your project in this job.
# A test that cannot be run gives a warning.
heal-check:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - pip install -q "$HEAL_SOURCE"
    - heal check --range "$CI_MERGE_REQUEST_DIFF_BASE_SHA..HEAD" --run --format markdown --summary heal-check.md
  artifacts:
    when: always
    expose_as: heal-check summary
    paths: [heal-check.md]

# Install your project and add its services to this job, as for your tests.
heal-recheck:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - pip install -q "$HEAL_SOURCE"
    - heal recheck

import matplotlib.pyplot as plt

import figflow

plt.plot(figflow.dataset()["rows"]["half_s"].tolist())
plt.savefig("script.pdf")

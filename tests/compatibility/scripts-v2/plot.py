import matplotlib.pyplot as plt

plt.bar([-0.2, 0.8], [2, 4], 0.4, color="gray", label="base")
plt.bar([0.2, 1.2], [4, 10], 0.4, color="red", label="ours")
plt.xticks([0, 1], ["small", "large"])
plt.legend()
plt.show()
